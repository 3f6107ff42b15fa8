"""The one tenant, its subscriptions and its caller. None of these is a real credential."""

TENANT = "99999999-9999-4999-8999-999999999999"
SUBSCRIPTION = "11111111-1111-4111-8111-111111111111"
OTHER_SUBSCRIPTION = "22222222-2222-4222-8222-222222222222"
SUBSCRIPTIONS = {SUBSCRIPTION: "acme-dev", OTHER_SUBSCRIPTION: "acme-other"}
CLIENT = "33333333-3333-4333-8333-333333333333"
# The object id of the client's service principal.
PRINCIPAL = "44444444-4444-4444-8444-444444444444"
SECRET = "strict-azure-secret"
ASSERTION = "strict-azure-assertion"
TOKEN = "strict-azure-token"
REGION = "eastus"
# Marks the calls of set-ups and inventories.
BACKSTAGE = "strict-backstage"
