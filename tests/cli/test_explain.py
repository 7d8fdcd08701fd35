from pathlib import Path

import gymnasium as gym

from predictive_agent import PredictiveAgent
from predictive_agent.explanations.page import render_page


def test_explain_outputs_text_html_and_rules(run_command):
    run_command("train TextParrot-v0 --steps 600 --out run")
    text = run_command("explain run --steps 6").out
    assert [text.count(words) for words in ("Q1 =", "Q2 =", "\ncells:")] == [6, 6, 6]
    assert "if move = outer 4 back: reward 0.25" in run_command("explain run --rules").out
    assert run_command("explain run --page why.html").status == 0
    html = Path("why.html").read_text(encoding="utf-8")
    assert html.count("<section") == html.count("data:image/png") == 8
    assert "exists already" in run_command("explain run --page why.html").err


def test_baseline_has_no_explanation(run_command):
    run_command("train Taxi-v4 --agent rmax --steps 10 --out run")
    assert "no precedents" in run_command("explain run").err


def test_names_are_escaped_in_html():
    env = gym.make("CliffWalking-v1")
    env.metadata = {"channel_names": ["<script>x"], "action_names": ["<b>", "$title", "&", '"']}
    agent = PredictiveAgent(env, seed=0).learn(100)
    html = render_page("<i>", [(agent.explain(agent.predict(36)[1]), None)])
    assert "&lt;script&gt;x" in html
    assert not any(markup in html for markup in ("<script>x", "<b>", "<i>"))
