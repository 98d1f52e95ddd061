version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENT_ENUM
    - COMMENT_RPC
    - COMMENT_SERVICE
  except:
    # The gateway passes some requests on as they are.
    - RPC_REQUEST_RESPONSE_UNIQUE
