rule_files:
  - ../../docs/prometheus-alerts.yml
tests:
  - name: a circuit alerts while it refuses calls, unless it is forced or only observes
    interval: 1m
    input_series:
      - { series: 'resilience_circuit_state{command="down",state="closed"}', values: 0x70 }
      - {
          series: 'resilience_calls_total{command="down",outcome="shortCircuited"}',
          values: 0+60x70,
        }
      - { series: 'resilience_circuit_state{command="idle",state="closed"}', values: 0x70 }
      - { series: 'resilience_calls_total{command="idle",outcome="shortCircuited"}', values: 9x70 }
      - { series: 'resilience_circuit_state{command="held",state="closed"}', values: 0x70 }
      - {
          series: 'resilience_calls_total{command="held",outcome="shortCircuited"}',
          values: 0+60x70,
        }
      - { series: 'resilience_circuit_forced{command="held"}', values: 1x70 }
      - { series: 'resilience_circuit_observing{command="down"}', values: 0x70 }
      - { series: 'resilience_circuit_state{command="watched",state="closed"}', values: 0x70 }
      - { series: 'resilience_calls_total{command="watched",outcome="failure"}', values: 0+60x70 }
      - { series: 'resilience_circuit_observing{command="watched"}', values: 1x70 }
    alert_rule_test:
      - eval_time: 5m
        alertname: CircuitOpen
        exp_alerts:
          - exp_labels: { command: down, severity: critical }
            exp_annotations: { summary: The circuit of down is open }
      - eval_time: 65m
        alertname: CircuitLeftForced
        exp_alerts:
          - exp_labels: { command: held, severity: warning }
            exp_annotations: { summary: The circuit of held has been forced for an hour }

  - name: failures, rejections and ejections alert when they last
    interval: 1m
    input_series:
      - { series: 'resilience_calls_total{command="a",outcome="success"}', values: 0+80x15 }
      - { series: 'resilience_calls_total{command="a",outcome="timeout"}', values: 0+20x15 }
      - { series: 'resilience_calls_total{command="a",outcome="rejected"}', values: 0x15 }
      - { series: 'resilience_calls_total{command="b",outcome="success"}', values: 0+99x15 }
      - { series: 'resilience_calls_total{command="b",outcome="failure"}', values: 0+1x15 }
      - { series: 'resilience_calls_total{command="b",outcome="rejected"}', values: 0+5x15 }
      - { series: 'resilience_instance_ejected{upstream="bank",url="http://x"}', values: 1x15 }
      - { series: 'resilience_instance_ejected{upstream="bank",url="http://y"}', values: 1 0x14 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CallsFailing
        exp_alerts:
          - exp_labels: { command: a, severity: warning }
            exp_annotations: { summary: 20% of calls to a fail or time out }
      - eval_time: 10m
        alertname: CallsRejected
        exp_alerts:
          - exp_labels: { command: b, severity: warning }
            exp_annotations: { summary: The bulkhead or rate limit of b is refusing calls }
      - eval_time: 10m
        alertname: InstanceEjected
        exp_alerts:
          - exp_labels: { upstream: bank, url: 'http://x', severity: warning }
            exp_annotations: { summary: http://x of bank keeps being ejected }

  - name: an expired credential alerts, but not the odd user who is refused, nor a run of 404s
    interval: 1m
    input_series:
      - {
          series: 'resilience_calls_total{command="expired",outcome="success"}',
          values: 0+60x5 300x10,
        }
      - { series: 'resilience_calls_total{command="expired",outcome="cacheHit"}', values: 0+600x16 }
      - {
          series: 'resilience_calls_total{command="expired",outcome="ignored"}',
          values: 0x5 60+60x10,
        }
      - { series: 'resilience_errors_total{command="expired",cause="401"}', values: _x6 60+60x10 }
      - { series: 'resilience_calls_total{command="users",outcome="success"}', values: 0+60x16 }
      - { series: 'resilience_calls_total{command="users",outcome="ignored"}', values: 0+20x16 }
      - { series: 'resilience_errors_total{command="users",cause="403"}', values: 0+20x16 }
      - { series: 'resilience_calls_total{command="lookup",outcome="ignored"}', values: 0+60x16 }
      - { series: 'resilience_errors_total{command="lookup",cause="404"}', values: 0+60x16 }
    alert_rule_test:
      - { eval_time: 5m, alertname: CredentialsRefused, exp_alerts: [] }
      - eval_time: 13m
        alertname: CredentialsRefused
        exp_alerts:
          - exp_labels: { command: expired, severity: critical }
            exp_annotations:
              summary: Nearly every reply to expired is 401 or 403; check its credentials

  - name: shedding alerts when it lasts, and sooner for critical requests
    interval: 30s
    input_series:
      - {
          series: 'resilience_inbound_requests_total{priority="low",outcome="shed"}',
          values: 0+50x30,
        }
      - {
          series: 'resilience_inbound_requests_total{priority="normal",outcome="shed"}',
          values: 0 9x29,
        }
      - {
          series: 'resilience_inbound_requests_total{priority="high",outcome="served"}',
          values: 0+50x30,
        }
      - {
          series: 'resilience_inbound_requests_total{priority="critical",outcome="shed"}',
          values: 0x20 5+5x9,
        }
    alert_rule_test:
      - eval_time: 8m
        alertname: RequestsShed
        exp_alerts:
          - exp_labels: { priority: low, severity: warning }
            exp_annotations: { summary: 'The app is overloaded, and is shedding low requests' }
      - { eval_time: 8m, alertname: CriticalRequestsShed, exp_alerts: [] }
      - eval_time: 14m
        alertname: CriticalRequestsShed
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The app is shedding even critical requests }
