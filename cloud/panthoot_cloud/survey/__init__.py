"""Where and when: cameras, their deployments and clocks, and the figures that follow."""
