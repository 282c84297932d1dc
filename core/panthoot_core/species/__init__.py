"""First labels for animals: the taxonomy, a site's species list, zero-shot scores and the rules that join them."""
