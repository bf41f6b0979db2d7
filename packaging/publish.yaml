# Where `itac publish` sends each job's summary. See itac-publish(8).
#
# Copy this file beside itac.yaml, readable by the publisher's account alone:
#   install -m 640 -g itac publish.yaml /etc/itac/

# The publisher's queues, and the archive that `itac jobs` can list.
state: /var/lib/itac

endpoints:
#  metrics:
#    type: influxdb
#    # For InfluxDB 1: https://influx.example.org:8086/write?db=itac
#    url: https://influx.example.org:8086/api/v2/write?org=hpc&bucket=itac
#    token: SECRET
#  prometheus:
#    type: pushgateway
#    url: http://pushgateway.example.org:9091
#    keep: 1h
#  portal:
#    type: webhook
#    url: https://portal.example.org/jobs
#    method: POST
#    headers:
#      X-Auth-Token: SECRET
#    ca-file: /etc/itac/site-ca.pem
#    command-lines: false
