export const load = () => ({ advice: "Feed the sourdough starter every morning." });
