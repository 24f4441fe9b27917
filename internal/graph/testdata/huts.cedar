permit (principal in Lockstep::Group::"admins", action, resource);

// The agent reads everything but the branch secret, and writes only where it is not protected.
permit (principal == Lockstep::Actor::"agent", action in [Lockstep::Action::"read", Lockstep::Action::"invoke_query"], resource)
unless { context.branch == "secret" };
permit (principal == Lockstep::Actor::"agent", action == Lockstep::Action::"change", resource)
when { context.has_branch && !context.branch_is_protected };
permit (principal == Lockstep::Actor::"agent", action, resource)
when { context.has_target_branch && !context.target_branch_is_protected && context.branch != "secret" };

permit (principal == Lockstep::Actor::"reader", action == Lockstep::Action::"read", resource);
