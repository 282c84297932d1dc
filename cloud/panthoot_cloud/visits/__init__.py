"""Visits and their observations.

They are worked out from the files and sightings whenever they are read, and what people enter is kept on those. So
nothing has to be regrouped, and nothing can be lost, when a file comes late or a clock or a label is corrected.
"""
