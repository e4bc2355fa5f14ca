# Settings for real use. `footfall init` copies this file to params/footfall.yml, which every command reads.
# A flag overrides this file. Passwords never go here: they come from the environment.
# Remove the # in front of a line to set it. For an indented line, remove its section's # too.
# docs/settings.md in footfall's source lists every setting and its default.

# Relative to the folder in which a command runs. All other paths are relative to the workspace.
workspace: .

# timezone: Europe/Oslo        # days are cut here; the workspace remembers it
# date: "2026-06-01"           # the day to report; by default yesterday

# Give any of the three inputs: a file, a folder, a glob, or a list of them.
# hits: input/hits             # web events to report on, such as GA4's export
# events: input/events         # any events that only need a session_id
# logs: input/access.log       # a podcast's access log

# kafka:                       # another source of hits
#   brokers: localhost:9092
#   topic: hits
#   group: footfall

# rules: starter               # the lists of podcast apps and bots: built in, or a folder; by default rules/
# encoding: utf-8              # of tables that were saved in another, such as cp1251
# date_order: dmy              # or mdy; settles dates such as 01/02/2026
# columns:                     # for hits in a table of events whose columns have unusual names
#   visitor: customer
#   url: properties.$current_url

# sessions:
#   gap: 30m                   # a longer silence ends a session
#   split: []                  # also cut at midnight, or on a new campaign

# warehouse:                   # the ClickHouse database that keeps the hits
#   cluster: clickstream_cluster
#   replicated: false
#   attach: false              # true if something else loads the warehouse
#   max_reject_share: 0.01     # a health check warns if more of a file's day is rejected
#   health_fails: false        # true makes the health checks fail, not warn

# web:
#   funnel: [add_to_cart, /cart, /checkout, purchase]
#   sample: 1                  # 0.1 gives quick estimates from a tenth of the visitors

# podcast:
#   window: rolling            # a listener's requests count once in 24 hours; or calendar_day
#   threshold: minute          # how much must be served to make a download; or whole_file, or none
#   feeds: []                  # RSS files or URLs, for titles, release dates and bitrates
#   block_lists: []            # networks and AS numbers that do not count
