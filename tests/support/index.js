// All that system tests need: import { ... } from '../support/index.js'.
export * from './cluster.js';
export * from './compile.js';
export * from './local.js';
export * from './paths.js';
export * from './process.js';
export * from './results.js';
