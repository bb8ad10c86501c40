"""The parts of the simulated year: what is planted, the code, the people, and the score."""
