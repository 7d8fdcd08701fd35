"""Motif discovery: a codebook of recurring subsequences, with a sequence encoder and a decoder around it."""

from predictive_agent.memory.analyser import Analyser, Event
from predictive_agent.memory.config import MemoryConfig
from predictive_agent.memory.dictionary import Dictionary
from predictive_agent.memory.layers import ByChannel, ByScale
from predictive_agent.memory.synthesiser import Synthesiser

__all__ = ["Analyser", "ByChannel", "ByScale", "Dictionary", "Event", "MemoryConfig", "Synthesiser"]
