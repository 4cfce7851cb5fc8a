"""Packed bits, the ART1 rules, their searches and the perceptron. Arrays in, arrays out."""
