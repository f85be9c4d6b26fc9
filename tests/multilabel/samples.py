import numpy as np


def sample(rows, seed=0):
    """Three labels, each a noisy threshold on the same four latent numbers as the eight features."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 4))
    features = np.hstack([latent, latent]) + 0.2 * rng.normal(size=(rows, 8))
    return features, (latent[:, :3] + 0.3 * latent[:, 3:] > 0.3).astype(int)
