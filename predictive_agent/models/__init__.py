"""The learned transition, reward, termination and behaviour policy models; diagnostics; change detection."""
