"""API tokens: named, revocable, and confined to some methods and some shared sessions."""
