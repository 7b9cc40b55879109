// Package updates moves servers to newer releases through the preparation
// pipeline, and holds an unattended update that a person should see first.
// Package tracking decides which release that is.
package updates
