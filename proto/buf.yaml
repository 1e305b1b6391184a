version: v2
modules:
  - path: .
lint:
  use:
    - STANDARD
    - COMMENTS
  # These three contradict Google's AIPs, which the API follows: a service is named for its
  # resources, and a standard method returns the resource itself.
  except:
    - SERVICE_SUFFIX
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
breaking:
  use:
    - FILE
