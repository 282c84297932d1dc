"""The data engine of Iashin et al. (2025): from an archive of clips to face crops, without anyone's labels."""
