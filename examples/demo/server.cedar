// Anyone with a token may list the graphs.
permit (principal, action == Lockstep::Action::"graph_list", resource);
