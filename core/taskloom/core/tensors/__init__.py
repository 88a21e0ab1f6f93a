"""What everything else is built from: batches, weights, randomness, optimisers and files."""
