// The build generates page-assets.js by bundling the page/ directory.
export const script: string;
export const style: string;
