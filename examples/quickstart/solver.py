"""Finds the steady temperature along a rod by successive over-relaxation. Usage: solver.py OMEGA"""

import sys

POINTS, TOLERANCE = 30, 1e-6

omega = float(sys.argv[1])
temperature = [0.0] * POINTS + [1.0]
iterations, largest_change = 0, 1.0
while largest_change > TOLERANCE:
    iterations, largest_change = iterations + 1, 0.0
    for i in range(1, POINTS):
        change = omega * ((temperature[i - 1] + temperature[i + 1]) / 2 - temperature[i])
        temperature[i] += change
        largest_change = max(largest_change, abs(change))
print(f"converged after {iterations} iterations")
