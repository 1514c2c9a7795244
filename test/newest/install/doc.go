// Package install tests that a program outside the checkout can depend on the module.
package install
