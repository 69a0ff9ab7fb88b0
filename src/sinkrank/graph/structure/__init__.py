"""What the positions of the entries decide: components, matchings, block forms and feasible flows."""
