# The demo: six weeks of generated input in a workspace of its own, which ignores every FOOTFALL_* variable.
#
#   footfall run --params params/demo.yml
#   papermill notebooks/04_web_report.ipynb out.ipynb -f params/demo.yml
#
# On the sample, a notebook first runs the stages that it needs, so each works alone.
workspace: data/demo
demo: true
date: "2026-06-14"
