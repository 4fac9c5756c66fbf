"""The Japanese model: omitted arguments, bridging and coreference, from features to training."""
