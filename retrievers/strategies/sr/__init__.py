"""S&R, set subtraction and rotation (Zhao and Bao): an ordered list of rules."""
