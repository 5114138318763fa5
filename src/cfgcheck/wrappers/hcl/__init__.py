"""Evaluating HCL, for any format that is written in it. Nothing here knows a Terraform module.

A format opens an evaluation with `evaluation.evaluating`, says what its names stand for in a `scope.Environment`, and
reads values with `evaluator.evaluate` or from a `blocks.Body`. `variants.variants` reads a value again for each way
that its conditions could go. Whatever is found on the way is reported to the `Reading`.
"""
