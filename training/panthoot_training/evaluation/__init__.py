"""How well models and matchers do on labelled data, by the same code that stations and HQ run."""
