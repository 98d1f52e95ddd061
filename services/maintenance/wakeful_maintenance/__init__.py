"""Groups failures into cases, starts repairs, and judges them."""
