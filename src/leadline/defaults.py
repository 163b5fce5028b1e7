"""Every constant of the default search that was chosen by measurement.

Each comment gives two values that were tried, and the percentage of evaluations that the second saved over the first.
Those come from runs with random settings and a regression, on about 100 problems: tuning, simulations, screens and test
functions. "a; b" are the figures on the sources that chose and on those that checked, good to ±2 and ±6. The search is
flat around these values, so a change needs about a thousand runs to show.

The network was trained with the model's constants. After changing one of those, run `make weights`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defaults:
    # The initial design.
    n_initial: int = 4  # 4 → 8: −6 ±3. 3 → 4: −1 ±3
    design_width: float = 0.7  # of each range. 0.5 → 0.9: −2; −2

    # The model.
    length_scale: float = 0.25  # the prior's centre, times √d. 0.15 → 0.25: 2; −2. 0.25 → 0.4: −6 ±3
    category_length_scale: float = 1.5  # 1 → 2.2: 4; −5
    log_trend_variance: float = -0.5  # −2 → 0: −1; 2
    log_noise_variance: float = -7.0  # −8 → −4: 0; 2
    linear_trend: float = 2.8  # the scale of that term. 2 → 4: 3; 1
    quadratic_trend: float = 2.5  # 1.5 → 5: 2; −9
    level_variance: float = 0.5  # 0.2 → 1.5: −1; −5
    constraint_smoothness: float = 2.2  # times an objective's length scales. 1.3 → 2.2: 1 ±4. 1.3 → 3.5: −2 ±4
    sharper_warp: float = 0.25  # the log prior that each sharper warp gains. 0 → 0.5: 4; −6
    presumed_quantile: float = 0.7  # of the results: the prior mean. 0.5 → 0.85: −1; 1
    presumed_margin: float = 0.3  # it lies so many deviations above that. −0.3 → 0.3: 4 ±3. −0.3 → 0.9: 1 ±3
    refit_growth: float = 1.25  # of the history, between two fits. 1.1 → 1.3: −2; −6, for a third of the fits

    # The acquisition.
    plain_score_share: float = 0.25  # added to the network's score. 0 → 0.25: 5 ±4 and −2 ±3, in two trials
    exploring_std_scale: float = 1.6  # without the network. 1 → 1.5: 4; 2. 1 → 1.6, past 20 parameters: 8 ±5
    incumbent_precision: float = 6.0  # without the network. 0 → 6: 4; −4. Under outcome constraints: 8 ±4
    reference_margin: float = 0.6  # of the front's extent. 0.2 → 0.6: 10 ±5
    success_weight: float = 2.0  # how many times the chance of success counts. 1 → 3: −1; 5
    cost_weight: float = 1.0  # the power of the cost: the same result then costs 0.33 of a plain search's

    # Guesses, by the share of the evaluations that a good one leaves: 0.56 on four functions.
    guess_width: float = 0.06  # of each range: the prior's deviation. 0.04: 0.58
    guess_region: float = 0.22  # the first trust region's width. 0.18 and 0.27: 0.58. Without one: 0.71
    guess_trials: float = 20.0  # after so many the prior's weight has halved. 8: 0.59
    guess_refuted: float = 0.15  # the incumbent's distance at which it is dropped. 0.1: 0.56

    # Earlier studies, on 51 related problems: the percentage by which the mean regret falls, good to ±3.
    transfer_weight_std: float = 0.7  # of each study's own weight, by which one can stand out. 0.4 → 1.2: −1 ±5
    transfer_slope_std: float = 0.3  # of the common part's weight. 0 → 0.4: 3. 0.3 → 0.7: −3
    transfer_noise: float = 0.05  # the least noise variance of their model. 0.03 → 0.15: −6 ±5
    transfer_trials: float = 7.0  # after so many, their length scales count half. 3 → 8: −1. 7 → 20: −5


DEFAULTS = Defaults()
