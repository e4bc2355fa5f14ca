-- Does the event with this `kind` and `page` take a step? A step is an event type, or the path of a page view.
-- A final * stands for any ending, and '' for any event.
multiIf(
    $step = '', true,
    NOT startsWith($step, '/'), kind = $step,
    endsWith($step, '*'), kind = 'pageview' AND startsWith(page, trim(TRAILING '*' FROM $step)),
    kind = 'pageview' AND page = $step
)
