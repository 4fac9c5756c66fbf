"""Gives words the accents and boundaries that they lack, from their audio."""

from dataclasses import replace

import numpy as np

from zarengine.models.onnx_network import OnnxNetwork
from zarengine.schema.errors import require_extra
from zarengine.schema.speech import NO, UNKNOWN, YES, Speech
from zarengine.speech.prosody.detector_folder import DetectorFolder

_WORDS = 128  # in one call of the network


class Detector:
    """Threads may call it at the same time."""

    def __init__(self, folder: DetectorFolder) -> None:
        self.folder, self._network = folder, OnnxNetwork(folder.graph, {}, 1, folder.path)

    def __call__(self, speech: Speech) -> Speech:
        """Return the record with labels for all words that have times and sound. Given labels are kept."""
        if not (speech.audio and speech.are_words and (speech.labels[speech.timed] == UNKNOWN).any()):
            return speech
        require_extra("speech", "Reading audio")
        from zarengine.speech.prosody.heard_words import HeardWords

        words = HeardWords(speech)
        tags, odds = words.tags(speech, self.folder.settings.tags), []
        for first in range(0, len(tags), _WORDS):
            part = slice(first, first + _WORDS)
            odds.append(self._network.run([*words.inputs(part), tags[part]]))
        labels, pitch = speech.labels.copy(), np.zeros((len(speech.labels), words.pitch.shape[1]), np.int16)
        heard, given = np.where(np.concatenate(odds) > 0, YES, NO) * words.audible[:, None], labels[words.numbers]
        labels[words.numbers], pitch[words.numbers] = np.where(given == UNKNOWN, heard, given), words.pitch
        return replace(speech, labels=labels, pitch=pitch)
