package query

// SpillAt sets the size at which the client spills its groups.
func (c *Client) SpillAt(size int) { c.largestTable = size }
