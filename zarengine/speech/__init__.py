"""Audio, its acoustic features, prosodic events, and transcription."""
