"""Clients of clouds, clusters and forges. A use that isn't known only to look is risky."""

from rx.guards.policy.rules.table import names

# How many operands may come before the verb, itself included.
VERB_DEPTH = {
    **dict.fromkeys(names("kubectl oc helm terraform tofu terragrunt pulumi cdk sam"), 1),
    **dict.fromkeys(names("serverless sls vercel netlify firebase heroku railway argo"), 1),
    **dict.fromkeys(names("aws gh glab gsutil bq s3cmd rclone eksctl fly flyctl wrangler"), 2),
    **dict.fromkeys(names("argocd flux nomad consul vault"), 2),
    **dict.fromkeys(names("gcloud az doctl"), 4),
}
# What these do is set by the project's files, which may differ next time.
RUN_PROJECT_CODE = names(
    "terraform tofu terragrunt pulumi cdk sam serverless sls vercel netlify firebase wrangler helm"
)
ACTS_WITH_NO_VERB = names("vercel")

LOOKS = names(
    """
    get list ls describe show view status logs log diff version help explain top info whoami search
    history cat du stat checks watch wait download clone checkout completion api-resources
    api-versions cluster-info lint template validate fmt plan preview synth init graph output
    providers build package dev kustomize dependency dep test query scan read size lsd lsl
    rollout/status rollout/history config/view config/current-context config/get-contexts
    auth/can-i repo/add repo/update repo/list state/list state/show workspace/list stack/ls
    """
)
LOOK_PREFIXES = ("get-", "list-", "describe-", "head-", "filter-", "validate-")
CHANGES = names(
    """
    create delete destroy apply deploy update edit patch set put rm remove merge close exec ssh
    scale sync cp mv copy move purge upload install upgrade uninstall start stop restart add comment
    """
)
