"""The species of HQ's sightings: what people say they are, and the machine refining the rest."""
