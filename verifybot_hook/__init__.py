"""VerifyBot finds the functions that a change touches and tries to break them."""
