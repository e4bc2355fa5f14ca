# What the published tables and their columns mean. A column that is named like a metric or a dimension needs no line.
tables:
  daily_traffic: One row for each day and counter
  revenue: One row for each day, counter and currency in which something was bought or refunded
  pages: One row for each day, counter and page
  sources: One row for each day, counter, attribution model, touch and currency
  landing_pages: One row for each day, counter, first page of a session and currency; sessions have no currency
  goals: One row for each day, counter and goal
  funnel: One row for each day, counter and step of the `web.funnel` setting
  retention: One row for each day or week, counter and cohort
  paths: One row for each day, counter and pair of pages viewed one after the other
  products: One row for each day, counter and product
  audience: One row for each day, counter and value of device, browser, system, country or city
  people: One row for each day and counter, with cookies stitched by the identity map
  identities: One row for each cookie that belongs to a known user, on its first day
  checks: One row for each check, each time that it ran
  checked_days: What the checks counted on each day of hits
  event_hours: Events of the event files by day and hour
  event_days: One row for each day of the event files
  episode_stats: Downloads by tenant, day, episode and app
  podcast_downloads: Downloads by tenant, day, episode, app, device and country together
  podcast_devices: Downloads by tenant, day and device
  podcast_countries: Downloads by tenant, day, country and region
  podcast_hours: Downloads by tenant, day and hour
  podcast_referrers: Downloads in browsers, by tenant, day and web player
  podcast_served: Downloads by tenant, day, episode and the share of its file that was served
  podcast_unknown_agents: Downloads by agents that no list knows, by tenant and day
  podcast_listeners: Distinct listeners by tenant and day
  podcast_subscribers: The subscribers that aggregators state, by tenant and day
  podcast_funnel: Log lines by tenant, day and outcome
  podcast_method: The lists, thresholds and kinds of address behind each day's figures
  podcast_episodes: One row for each episode that was ever downloaded
  podcast_shows: The title of each tenant's show, from its feed
  podcast_history: The downloads that another host counted, by tenant, day and episode
  podcast_days: One row for each day that has log lines

columns:
  counter_id: The site, as the hits' CounterID
  is_estimate: The row is an estimate
  purchases_in_other_currencies: Purchases whose amounts are not in `revenue`
  events_without_visitor: Events with no cookie, which belong to no session
  path: The page's path
  next_host: The host of the page that was viewed next
  next_path: The path of the page that was viewed next
  moves: How often one page followed the other, without reloads
  views: How often the page or product was viewed
  completions: Events that reached the goal
  entries: Sessions that began on the page
  exits: Sessions that ended on the page
  model: "Which touch takes the credit: session, first_touch or last_non_direct"
  step: The step's number; 0 is every session
  funnel.name: The step, as the setting has it
  funnel.sessions: Sessions that took this step and, in order, all those before it
  period: Whether `date` and `cohort` are days, or the Mondays of weeks
  cohort: The day or week in which these visitors first came
  periods_since: Days or weeks since then; with 0, the row gives the cohort's size
  is_complete: The day or week had ended when its hits were loaded
  product_id: The product's id
  products.name: The product's name, as sent that day
  dimension: device, browser, system, country or city
  value: That dimension's value
  people: Known users, and cookies with no known user
  known_people: Users that the identity map names
  client_id: The cookie
  user_id: The user, as the identity map names them
  checked_at: When the check ran
  check: The check's name
  status: pass, warn, fail or pending
  expected: What the check expected
  actual: What it found
  failed_rows: How many rows offend
  offenders: A few of them
  stored_rows: The day's rows in `ods.event`, without redeliveries
  distinct_keys: Its distinct events
  lost_lines: Accepted lines whose events are no longer in `ods.event`
  reused_ids: WatchIDs under two cookies, or also under the day before or after
  misdated: Events whose time falls on another day
  shared_orders: Order ids that three or more visitors sent that day
  is_sessionised: The day's sessions were up to date, so the columns after this one were counted
  counted_events: Events that are neither a bot's nor excluded one by one
  left_out: Events that are
  excluded: Events that were left out with their whole session
  with_visitor: Counted events with a cookie
  in_sessions: Events that the sessions list
  mismatches: The published figures that differ from what the events give
  with_visit_id: Sessions with a VisitID
  agreeing: Those that are exactly one of the tracker's visits
  tenant_id: The show, or null for lines that belong to none
  episode_id: The episode, as its path names it
  client_name: The app, as the lists name it
  unique_downloads: Downloads
  device_kind: Such as mobile, computer or smart_speaker
  region: The country's region, where a MaxMind file gives it
  referrer: The web player
  share_served: How much of the file was served
  product_token: The leading letters of the agent
  listeners: Distinct addresses with an app, which cannot be added up across days or tenants
  aggregator: The service that fetched the feed
  feed: Tells apart the feeds that one aggregator fetches
  outcome: What became of the line
  lines: Log lines
  topic: What the row is about
  detail: Which list, threshold or kind of address
  amount: How many downloads or addresses it applies to
  title: From the feed or the media file
  podcast_shows.date: Always empty
  podcast_episodes.date: The day of release, if it is known
  is_provisional: The day still takes late lines
  podcast_days.is_estimate: Some of the day's requests were logged without their ranges, so their bytes were added up
  is_approximate: Lines were added after the day's other logs were gone
