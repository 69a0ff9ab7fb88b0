"""Files of matrices: text, Matrix Market and NumPy. ``reading`` chooses the reader."""
