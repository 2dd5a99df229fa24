"""What speed.py and scaling.py are made of. It needs Linux, for /proc."""
