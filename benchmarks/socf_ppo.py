"""socf: a baseline from a standard library, MaskablePPO, on setup A at coordination cost 0.45.

The discount is 0. The settings were chosen on the scenarios of seeds 100 to 102. To choose the
seeds, run ``python -m benchmarks.socf_ppo 1 2``.
"""

import sys

import torch
from gymnasium.wrappers import TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import socf

STEPS = 2**20
TARGET = 0.6
SEEDS = range(5)
HEADER = "| Seed | Steps | Score | Target | `planner` with `thompson` |\n"
HEADER += "|--:|--:|--:|---|--:|"


def trained_policy(scenario, seed):
    def environment():
        # A missed quota costs several times what a good coalition earns. The floor keeps those
        # losses from drowning the differences between good coalitions.
        return TransformReward(socf.gym_env(scenario), lambda reward: max(reward, -20) / 50)

    torch.set_num_threads(1)
    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([environment] * 64),
        n_steps=32,
        n_epochs=4,
        batch_size=512,
        gamma=0,
        learning_rate=lambda remaining: 3e-3 * remaining,
        ent_coef=0.03,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        seed=seed,
    ).learn(STEPS)

    def policy(observation):
        mask = socf.action_mask(scenario, observation)
        return model.predict(observation, action_masks=mask, deterministic=True)[0]

    return policy


def lines(seeds=SEEDS):
    for seed in seeds:
        scenario = socf.setup_a(coordination_cost=0.45, seed=seed)
        policy = trained_policy(scenario, seed)
        planner = socf.train(scenario, "planner", "thompson", seed=seed)
        ppo, ours = (
            socf.evaluate(scenario, p, episodes=50).scores.mean() for p in (policy, planner)
        )
        target = f"{TARGET}" + " **missed**" * int(ppo <= TARGET)
        yield seed, f"{STEPS:,}", f"{ppo:.2f}", target, f"{ours:.2f}"


if __name__ == "__main__":
    print(HEADER)
    for cells in lines(map(int, sys.argv[1:] or SEEDS)):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
