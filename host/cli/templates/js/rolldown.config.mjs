// jco's own modules set off this warning in every build.
export default { checks: { toleratedTransform: false } };
