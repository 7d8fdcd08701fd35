"""`Settings`, which users choose, and `Config`, which holds every tuning constant of the learner."""

from typing import NamedTuple

from predictive_agent.config.buffer import RefitConfig, RetentionConfig
from predictive_agent.config.explanations import RuleConfig
from predictive_agent.config.exploration import CountBonusConfig, EnsembleBonusConfig, ScheduleConfig
from predictive_agent.config.features import (
    CandidateConfig,
    OutlierConfig,
    ScoringConfig,
    ScreeningConfig,
    SelectionConfig,
)
from predictive_agent.config.models import ChangeConfig, DiagnosticsConfig, ModelConfig
from predictive_agent.config.planning import (
    AliasingConfig,
    ImitationConfig,
    KernelPlannerConfig,
    MinimaxConfig,
    PlanningConfig,
    TabularPlannerConfig,
)
from predictive_agent.config.regression import ForestConfig, PolynomialConfig, TreeConfig
from predictive_agent.config.settings import Settings
from predictive_agent.config.values import FittedQConfig, NearestNeighborConfig, RiskProfile

__all__ = [
    "AliasingConfig",
    "CandidateConfig",
    "ChangeConfig",
    "Config",
    "CountBonusConfig",
    "DiagnosticsConfig",
    "EnsembleBonusConfig",
    "FittedQConfig",
    "ForestConfig",
    "ImitationConfig",
    "KernelPlannerConfig",
    "MinimaxConfig",
    "ModelConfig",
    "NearestNeighborConfig",
    "OutlierConfig",
    "PlanningConfig",
    "PolynomialConfig",
    "RefitConfig",
    "RetentionConfig",
    "RiskProfile",
    "RuleConfig",
    "ScheduleConfig",
    "ScoringConfig",
    "ScreeningConfig",
    "SelectionConfig",
    "Settings",
    "TabularPlannerConfig",
    "TreeConfig",
]


class Config(NamedTuple):
    """One config for each part. The defaults serve every task; other values are for ablations and research."""

    retention: RetentionConfig = RetentionConfig()
    refit: RefitConfig = RefitConfig()
    tree: TreeConfig = TreeConfig()
    polynomial: PolynomialConfig = PolynomialConfig()
    forest: ForestConfig = ForestConfig()
    outliers: OutlierConfig = OutlierConfig()
    candidates: CandidateConfig = CandidateConfig()
    screening: ScreeningConfig = ScreeningConfig()
    scoring: ScoringConfig = ScoringConfig()
    selection: SelectionConfig = SelectionConfig()
    model: ModelConfig = ModelConfig()
    diagnostics: DiagnosticsConfig = DiagnosticsConfig()
    change: ChangeConfig = ChangeConfig()
    planning: PlanningConfig = PlanningConfig()
    tabular_planner: TabularPlannerConfig = TabularPlannerConfig()
    kernel_planner: KernelPlannerConfig = KernelPlannerConfig()
    aliasing: AliasingConfig = AliasingConfig()
    imitation: ImitationConfig = ImitationConfig()
    minimax: MinimaxConfig = MinimaxConfig()
    fitted_q: FittedQConfig = FittedQConfig()
    nearest_neighbor: NearestNeighborConfig = NearestNeighborConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    count_bonus: CountBonusConfig = CountBonusConfig()
    ensemble_bonus: EnsembleBonusConfig = EnsembleBonusConfig()
    rules: RuleConfig = RuleConfig()
