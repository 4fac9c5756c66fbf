"""The published models AS and AS-PZERO (Konno et al. 2021), and their Cloze and PZERO pretraining."""
