groups:
  - name: resilience
    rules:
      # A circuit that keeps failing its trials moves between open and half-open, so both count.
      # Without traffic it rests in half-open, which is no reason to wake anyone.
      - alert: CircuitOpen
        expr: |
          min by (job, command) (resilience_circuit_state{state="closed"}) == 0
          and sum by (job, command) (rate(resilience_calls_total{outcome=~"shortCircuited|failure|timeout"}[2m])) > 0
          unless max by (job, command) (resilience_circuit_forced) == 1
          unless min by (job, command) (resilience_circuit_observing) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The circuit of {{ $labels.command }} is open

      - alert: CallsFailing
        expr: |
          sum by (job, command) (rate(resilience_calls_total{outcome=~"failure|timeout"}[5m]))
          / sum by (job, command) (rate(resilience_calls_total{outcome=~"success|failure|timeout"}[5m]))
          > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of calls to {{ $labels.command }} fail or time out'

      - alert: CallsRejected
        expr: sum by (job, command) (rate(resilience_calls_total{outcome="rejected"}[2m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The bulkhead or rate limit of {{ $labels.command }} is refusing calls

      - alert: CircuitLeftForced
        expr: max by (job, command) (resilience_circuit_forced) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The circuit of {{ $labels.command }} has been forced for an hour

      - alert: InstanceEjected
        expr: max by (job, upstream, url) (max_over_time(resilience_instance_ejected[2m])) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.url }} of {{ $labels.upstream }} keeps being ejected'

      # A 401 or 403 counts against no circuit, so no other rule notices an expired credential.
      # Cache hits and refusals never reach the upstream, and are left out of the share.
      - alert: CredentialsRefused
        expr: |
          sum by (job, command) (rate(resilience_errors_total{cause=~"401|403"}[5m]))
          / sum by (job, command) (rate(resilience_calls_total{outcome=~"success|failure|timeout|ignored"}[5m]))
          > 0.9
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Nearly every reply to {{ $labels.command }} is 401 or 403; check its credentials

      - alert: RequestsShed
        expr: sum by (job, priority) (rate(resilience_inbound_requests_total{outcome="shed"}[2m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The app is overloaded, and is shedding {{ $labels.priority }} requests

      - alert: CriticalRequestsShed
        expr: sum by (job) (rate(resilience_inbound_requests_total{outcome="shed",priority="critical"}[1m])) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The app is shedding even critical requests
