"""Setting a repository up (`init`), and saying what is wrong with a setup (`doctor`)."""
