"""What requests to the model cost, and the caps on that."""
