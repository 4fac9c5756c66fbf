"""What all model families share: the model folder, encoders, export, pruning, and how a network runs.

Reading a folder and running it on ONNX Runtime import no torch.
"""
