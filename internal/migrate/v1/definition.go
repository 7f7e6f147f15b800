package v1

// upgradeDefinition turns a job's stored definition, which is JSON, into one that means the same today.
// One that cannot be read stays as it is, and so harms only its job.
func upgradeDefinition(stored string) string { return stored }
