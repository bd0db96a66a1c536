"""Files of named arrays, such as .mat and .npz: from their variables to a data set."""
