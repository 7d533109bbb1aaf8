AllCops:
  NewCops: disable
  SuggestExtensions: false
Metrics:
  Enabled: false
